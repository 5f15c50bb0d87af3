// Starts the page, once every part listens.
if (profile.plans.length) showPlan(profile.plans[0]);
else for (const section of document.querySelectorAll(".of-plan")) section.hidden = true;
