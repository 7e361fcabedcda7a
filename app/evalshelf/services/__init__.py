"""Authorise, transact, return contracts: the one way in for every surface."""
