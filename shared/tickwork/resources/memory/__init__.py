"""SINCE, Cursors and handled items."""
