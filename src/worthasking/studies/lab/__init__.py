"""Three small simulated worlds that test the theory: two doors, a cold-store rover and a noisy TV."""
