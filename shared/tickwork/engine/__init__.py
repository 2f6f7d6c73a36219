"""What one process holds: its settings, store, clock, permits and log."""
