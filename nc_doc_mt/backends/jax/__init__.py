"""All jitted inference: proposing, scoring pairs, and scoring prefix trees."""
