"""The words that every layer shares: findings, reports, errors and settings."""
