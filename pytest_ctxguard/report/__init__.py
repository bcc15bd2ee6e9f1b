"""Findings and traffic, laid out for people and machines."""
