"""What the trained RNN estimators share, from reading X to the last epoch.

base, supervised, pooled    the estimators' base classes: parameters, and the outline of a fit
encoders, steps             from checked input to what each time step shows the network
network                     a fitted network, and its forward and backward pass
examples, batches           which rows are trained on, held out, and run together
trainer, stopping, progress the epoch loop
"""
