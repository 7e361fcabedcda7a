"""Runs, their trials and scores, and evaluators."""
