"""The engine on any scores and any graph: best paths, sums over paths, and searches that go on."""
