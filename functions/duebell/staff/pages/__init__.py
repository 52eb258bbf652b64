"""The pages. Each calls operations and names a template, and holds no rule of its own."""
