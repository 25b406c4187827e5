from baserate._cli import main

main(prog_name="baserate")
