"""Every detector must learn the healthy level and spread from the same first data."""
