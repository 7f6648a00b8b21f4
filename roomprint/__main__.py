from roomprint.cli import main

main(prog_name="roomprint")
