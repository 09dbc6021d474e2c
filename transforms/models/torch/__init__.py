"""What torch gives. `library` lists all that is modelled, and `operations` has the table of a tensor's methods."""
