"""What every route uses to read a request and to answer it."""
