"""GitHub, GitLab and Gitea: what started a job, and each one's API behind one interface."""
