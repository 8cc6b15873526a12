"""The compiled filter: flat arrays, and the Numba code that updates and reads them. Private to the core.

It is a hidden Markov model. `records.py` documents every field, and these are its words:

- A *cell* is one hidden state. A *hypothesis* is a group of cells. A *level* is the rate, or the mean and spread,
  that a cell stands for; several cells may share one.
- A *move* is the transition between two events, of one *step* for each part. In it the machine may *jump* to a fault,
  *climb* a drift ladder, or be *repaired*: jump back to `good` with nobody saying so.
- To *weigh* an event is to multiply each cell by its likelihood. *Z* is the probability of all events weighed so far.
- A *mark* is a copy of a track's running sums at some past event. Marks are used to date the onset of a fault.
"""
