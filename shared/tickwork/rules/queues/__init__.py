"""A queue's limits: which attempts may begin, and when."""
