"""Markdown tables, printed a row at a time."""


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(*header):
    print()
    row(*header)
    print("|---" + "|--:" * (len(header) - 1) + "|")
