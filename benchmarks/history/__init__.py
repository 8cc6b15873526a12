"""How fast the history takes in events and answers, and in how much memory."""
