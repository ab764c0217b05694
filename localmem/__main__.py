from localmem.cli import main

main(prog_name="localmem")
