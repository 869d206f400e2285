"""Looking back over saved inquiries: receipts as a page, replay, learning and health."""
