"""Small modules that the server shares with the client and the jobs library."""
