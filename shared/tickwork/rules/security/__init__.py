"""Who may do what, and what counts as a credential."""
