"""The paper's own figures: Kim, Shin and Youn, "Speech Recognition in Noisy Environment using Transition
Constrained HMM", 1996."""

CONDITIONS = ("clean", "hall 20", "hall 10", "hall 0", "room 20", "room 10", "room 0")
ACCURACY = {
    None: (99.46, 96.07, 81.07, 43.39, 95.89, 75.36, 32.14),
    0.0: (99.29, 96.07, 85.18, 53.39, 96.61, 83.21, 43.21),
    -0.05: (99.46, 96.61, 86.43, 53.93, 96.79, 83.93, 48.57),
    -0.15: (99.29, 97.32, 88.39, 55.18, 97.32, 85.71, 51.25),
    -0.17: (96.25, 95.00, 87.32, 55.80, 94.82, 84.29, 50.71),
}
LOG_ADDITIONS = {None: 14420, 0.0: 5913, -0.05: 5433, -0.15: 4475, -0.17: 4283}
