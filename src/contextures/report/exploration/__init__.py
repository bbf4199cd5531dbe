"""The page of `explore`. Unlike the reports, it holds the user's rows and runs scripts."""
