"""What needs attention, and bulk actions."""
