"""Universal codes: counts, normalised maximum likelihood, context trees and programs."""
