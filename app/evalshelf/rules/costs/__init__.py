"""What models were used for, and what that costs."""
