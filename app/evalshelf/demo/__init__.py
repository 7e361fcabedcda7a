"""A made-up support agent, whose traces, sets and runs show what Evalshelf does."""
