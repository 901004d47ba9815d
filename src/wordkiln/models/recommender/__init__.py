"""Recommending items from the baskets that they share."""
