"""User studies: protocols, participants, annotation, statistics, reports and exports."""
