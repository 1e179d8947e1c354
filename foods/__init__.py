"""What is on the table: dishes, their floors and maps, and which cells are which food."""
