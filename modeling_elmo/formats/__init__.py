"""Every format of text, labels and vectors that the package reads and writes.

    flags + file  ->  sniff()  ->  Layout  ->  read(source, layout)  ->  records  ->  a writer

`sniff/` alone guesses, and has all the thresholds. `reading.read` follows a `Layout`, and hands it to the module of its
format. `inputs` joins the two for the commands. Whatever a model makes of the records is not decided here.
"""
