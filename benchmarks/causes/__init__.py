"""How often the causes of an incident are named rightly, beside Fisher's test and the chi-square test."""
