"""Parts of transactions that the API, the tick and the runner share."""
