"""Rival explanations of an incident, weighed in dB."""
