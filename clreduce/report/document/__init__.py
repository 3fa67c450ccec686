"""REPORT.md, the text for a vendor's tracker."""
