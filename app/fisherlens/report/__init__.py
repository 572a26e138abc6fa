"""The pages for people: a job's report, and the upload page. They show results and compute none."""
