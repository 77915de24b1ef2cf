"""The report of a run: what its folder holds, as tables, charts and a page."""
