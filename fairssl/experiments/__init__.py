"""From a recipe to a plan of models, their training, and the record that it leaves."""
