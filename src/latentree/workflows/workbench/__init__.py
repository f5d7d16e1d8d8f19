"""The whole job, a step at a time, on a project that is saved as it goes."""
