"""From a platform's download to the files that it imports, for `tools.grade` and `tools.written`.

`platforms` says whose each file is, and `submissions` reads it. `running` has its code run by
`kernel`. `stored` keeps the marks, and `results` writes them out.
"""
