"""Every detector is told the healthy level and spread exactly."""
