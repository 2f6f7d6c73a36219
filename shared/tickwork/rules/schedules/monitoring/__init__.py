"""What a schedule reports: alerts, warnings, and its entries in `attention`."""
