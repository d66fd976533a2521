"""Workflows: tasks that run pipelines and commands in the order of their dependencies."""
