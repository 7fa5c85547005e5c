"""How the encoder chooses a network. The outcome is sent, so all of this may change.

Over dither keys, rounding adds to each weight a uniform error of variance step²/12, so a message
has an expected length, L_E. `objective` finds it by propagating means and variances with a
three-point rule (H. Lappalainen, "Using an MDL-based cost function with neural networks", 1998).
Where density × accuracy is no probability, as with exact targets or outliers, it measures real
messages instead.

`search` starts from the constant and linear models. It adds the random units that best explain the
residual, descends by damped Gauss–Newton steps, and prunes the weights and units that do not pay.
Then it tries a second network for the noise. It stops after several tries without a gain, or at a
bound on its work, which is counted in arithmetic so that a fit repeats on the same machine. It
takes the inputs in an order from `survey`, so that their given order does not matter.

`rounding` then puts one weight at a time on the grid while the others compensate.
"""
