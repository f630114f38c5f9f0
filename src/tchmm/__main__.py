import sys

from tchmm.cli.main import main

sys.exit(main())
