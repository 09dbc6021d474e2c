"""What a rule is made of: its checks, its reports and their edits, and the engines for renames and signatures."""
