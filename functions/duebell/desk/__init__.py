"""What the front desk is told about visits, and in what words."""
