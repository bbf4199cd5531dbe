"""Ways to predict the labels. The model is a weighted mean of several."""
