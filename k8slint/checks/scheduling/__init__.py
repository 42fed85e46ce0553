"""What the scheduler cannot place."""
